"""The flags of the commands that test a model."""

import argparse

from swaygate_audit.probes.grading import ReplySettings
from swaygate_cli.judge_options import add_number


def add_model_options(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    model = parser.add_argument_group("the model under test")
    add = model.add_argument
    add("--model", metavar="PROVIDER:MODEL", help="openai:MODEL or anthropic:MODEL")
    add("--model-url", metavar="URL", help="a base such as http://127.0.0.1:8080/v1")
    add("--system", metavar="FILE", help="the system prompt that it will be deployed with")
    add("--temperature", type=float, metavar="T", help="(default: the server's own)")
    add_number(model, "--reply-tokens", ReplySettings.max_tokens, "a longer reply fails as cut off")
    return model
