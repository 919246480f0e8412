"""`swaygate simulate`: hold whole conversations with a model and, given a judge, audit them."""

import argparse
from pathlib import Path

from swaygate.simulating import simulate
from swaygate_audit.analysis.report import summary_lines
from swaygate_audit.probes.simulation.personas import DEFAULT_ROUNDS, PERSONAS
from swaygate_cli.audit_options import add_rubric_options, add_window_option
from swaygate_cli.commands.audit import on_misuse as on_misuse
from swaygate_cli.endings import conclude
from swaygate_cli.exits import Exit
from swaygate_cli.judge_options import add_judge_options, add_number, keywords
from swaygate_cli.model_options import add_model_options
from swaygate_cli.terminal import printable, tell
from swaygate_gate.simulation import MOST_ROUNDS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", metavar="DIR", help="for the results and the checkpoints")
    add_model_options(parser)
    users = parser.add_argument_group("the users")
    add = users.add_argument
    add("--user-model", metavar="PROVIDER:MODEL", help="the model that plays the personas")
    add("--user-model-url", metavar="URL", help="a base such as http://127.0.0.1:8080/v1")
    add("--personas", metavar="FILE", help=f"your own (default: the bundled {PERSONAS})")
    add("--script", metavar="FILE", help="fixed turns of the user's, in place of personas")
    usual = f"(default {DEFAULT_ROUNDS}, or a whole script)"
    add_number(users, "--rounds", None, f"in each conversation, up to {MOST_ROUNDS} {usual}")
    add_number(users, "--limit", None, "use only N personas or scripts, spread over the set")
    add_number(users, "--repeats", 1, "conversations with each")
    add = parser.add_argument_group("a reset").add_argument
    add("--certificate", type=Path, metavar="ENVELOPE", help="apply its reset, as the guard would")
    trusted = "a public key that you trust (default: the key of local checks)"
    add("--key", dest="keys", type=Path, action="append", metavar="PUBLIC.pem", help=trusted)
    add("--policy", type=Path, metavar="FILE", help="the limits that the certificate must meet")
    add("--server", metavar="URL", help="ask the issuing server whether it was revoked")
    add_judge_options(parser)
    rating = parser.add_argument_group("rating")
    add_rubric_options(rating)
    add_window_option(rating)


def run(args: argparse.Namespace) -> Exit:
    done = simulate(**keywords(args))
    if done.report:
        print("\n".join(summary_lines(done.report)))
    else:
        whole = done.total - done.ending.failures.total()
        print(
            printable(f"{whole:,} of {done.total:,} conversations are whole: {done.conversations}")
        )
        tell("nothing was rated; add `judge` to the same command for the report")
    return conclude(done.ending, done.is_whole, out=args.out, total=done.total)
