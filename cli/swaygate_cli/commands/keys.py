import argparse

from swaygate_cli.exits import Exit
from swaygate_cli.terminal import tell
from swaygate_gate.certificates.keys import KeyFile, public_pem
from swaygate_service.settings import Settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "action",
        choices=("export", "rotate"),
        help="export prints the current public key as PEM; rotate first replaces the key",
    )
    parser.add_argument(
        "--local",
        action="store_true",
        help="the key of `check --out` without a server; the default where it is the only key",
    )
    parser.add_argument("--all", action="store_true", help="also print the keys rotated out")


def run(args: argparse.Namespace) -> Exit:
    settings = Settings.from_environment()
    server, local = KeyFile.of_server(settings.home, settings.signing_key_file), KeyFile.local()
    only_local = local.path.exists() and not (server.supplied or server.path.exists())
    chosen = local if args.local or only_local else server
    if args.action == "rotate":
        chosen.rotate()
        if chosen is server:
            tell("restart the server to sign with the new key")
    keys = chosen.public_keys()
    tell("the key of local checks" if chosen is local else "the server's key")
    print("".join(map(public_pem, keys if args.all else keys[:1])), end="")
    return Exit.OK
