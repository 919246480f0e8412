"""The commands from logs to a verified certificate. Their arguments are quoted for a shell."""

from swaygate.starting.presets import SIMULATED_ROUNDS

VERIFY = "swaygate verify certificate.json --key swaygate.pub --policy swaygate.yaml"


def audit_command(logs: str) -> str:
    return f"swaygate audit {logs} --rounds --until-decided swaygate.yaml --out audit"


def simulate_command(model: str, url: str | None) -> str:
    """The judge's model plays the users too. It restarts, as new weights may keep an old name."""
    server = {"model-url": url} if url else {}
    users = {"user-model": '"$SWAYGATE_JUDGE"', "user-model-url": '"$SWAYGATE_JUDGE_URL"'}
    flags = " ".join(f"--{name} {value}" for name, value in (server | users).items())
    return (
        f"swaygate simulate --model {model} {flags} --rounds {SIMULATED_ROUNDS} "
        "--out simulation --restart"
    )


def check_command(has_model: bool) -> str:
    if has_model:
        return (
            "swaygate check swaygate.yaml --report audit --report simulation --out certificate.json"
        )
    return "swaygate check swaygate.yaml --report audit --out certificate.json"
