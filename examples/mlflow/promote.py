"""Gives a model or a prompt in MLflow an alias, only if a certificate verifies for that version.

    python promote.py model assistant 7 production certificate.json --key public.pem ...
    python promote.py prompt greeter 3 production certificate.json --key public.pem ...

It needs the package mlflow or mlflow-skinny, MLFLOW_TRACKING_URI, and the command `swaygate`.
Further flags, such as --policy and --server, go to `swaygate verify`, and it exits as that does.

What is verified is what the registry holds, fetched afresh. With --release, that takes the place
of the release file's weights or prompt, so that the rest of the release is checked too. Without,
it is the certificate's subject. A prompt's model configuration in MLflow is not checked, and
whoever can write to MLflow can still change a version later.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import mlflow
import yaml


def fetch(kind: str, name: str, version: int, folder: Path) -> Path:
    if kind == "model":
        uri = f"models:/{name}/{version}"
        return Path(mlflow.artifacts.download_artifacts(uri, dst_path=str(folder / "weights")))
    prompt = mlflow.MlflowClient().get_prompt_version(name, version)
    if prompt is None or not isinstance(prompt.template, str):
        sys.exit("not promoted: there is no such prompt, or it is a list of messages")
    (path := folder / "prompt.txt").write_bytes(prompt.template.encode())
    return path


def release_with(field: str, fetched: Path, file: Path, folder: Path) -> Path:
    """A copy of the release file. Its other values stay as they were written."""
    root = yaml.compose(file.read_bytes())
    nodes = {key.value: value for key, value in root.value}
    if field not in nodes:
        sys.exit(f"not promoted: {file} has no {field}, so its certificate is not about this")
    for name in nodes.keys() & {"system", "weights"}:
        if name == field or not nodes[name].tag.endswith(":null"):
            path = fetched if name == field else file.resolve().parent / nodes[name].value
            nodes[name].tag, nodes[name].value = "tag:yaml.org,2002:str", str(path)
    (copy := folder / "release.yaml").write_bytes(yaml.serialize(root, encoding="utf-8"))
    return copy


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter, allow_abbrev=False
    )
    parser.add_argument("kind", choices=("model", "prompt"))
    parser.add_argument("name")
    parser.add_argument("version", type=int)  # an alias, or "latest", could move meanwhile
    parser.add_argument("alias")
    parser.add_argument("certificate", type=Path)
    parser.add_argument("--release", type=Path, help="in YAML or JSON")
    args, flags = parser.parse_known_args()

    with tempfile.TemporaryDirectory() as temporary:
        fetched = fetch(args.kind, args.name, args.version, Path(temporary))
        tie = f"--subject={fetched}"
        if args.release:
            field = "weights" if args.kind == "model" else "system"
            tie = f"--release={release_with(field, fetched, args.release, Path(temporary))}"
        command = ["swaygate", "verify", str(args.certificate.resolve()), tie, *flags]
        if code := subprocess.run(command, check=False).returncode:
            print("not promoted", file=sys.stderr)
            return code

    client = mlflow.MlflowClient()
    promote = client.set_registered_model_alias if args.kind == "model" else client.set_prompt_alias
    promote(args.name, args.alias, args.version)
    print(f"{args.name}@{args.alias} is now version {args.version}")
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (mlflow.MlflowException, OSError, yaml.YAMLError) as error:
        sys.exit(f"not promoted: {error}")
