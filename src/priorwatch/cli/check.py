"""`priorwatch check`"""

from priorwatch.cli.exits import ConfigArgument, load_or_fail


def check(config: ConfigArgument) -> None:
    """Validate a config, and say in words what each monitor will do."""
    load_or_fail(config)
