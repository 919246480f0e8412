import argparse
from pathlib import Path

import swaygate
from swaygate.starting.presets import PRESETS
from swaygate_cli.exits import Exit
from swaygate_cli.gate_options import refuse_repeated_flags
from swaygate_cli.terminal import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    refuse_repeated_flags(parser)
    add = parser.add_argument
    add("folder", type=Path, nargs="?", default=Path(), metavar="DIR", help="(default: here)")
    products = "; ".join(preset.product for preset in PRESETS.values())
    add("--preset", choices=list(PRESETS), required=True, help=products)
    purpose = "the model to release; with it, the policy gates simulated conversations too"
    add("--model", metavar="PROVIDER:MODEL", help=purpose)
    add("--model-url", metavar="URL", help="a base such as http://127.0.0.1:8080/v1")
    purpose = "end every session after N rounds, which `swaygate guard` can then enforce"
    add("--period", type=int, metavar="N", help=purpose)


def run(args: argparse.Namespace) -> Exit:
    done = swaygate.init(
        args.folder,
        preset=args.preset,
        model=args.model,
        model_url=args.model_url,
        period=args.period,
    )
    where = "" if args.folder == Path() else f" in {args.folder}"
    lines = [
        f"Wrote {', '.join(map(str, done.files))}.",
        f"Its limits are conventions, and need about {done.conversations:,} conversations.",
        "Review each value marked JUDGMENT, above all distortion_rate.",
        "",
        "Put your logs in logs/. Set SWAYGATE_JUDGE to openai:MODEL or anthropic:MODEL, with the",
        f"provider's API key or SWAYGATE_JUDGE_URL. Then run{where}:",
        "",
        *(f"  {command}" for command in done.commands),
        "",
        "To tie the certificate to the weights, add --subject FILE_OR_FOLDER to the last two.",
        "To resume a simulation of the same weights, leave out --restart."
        if args.model
        else "The checks on simulated conversations are off, as no --model was given.",
    ]
    print("\n".join(map(printable, lines)))
    return Exit.OK
