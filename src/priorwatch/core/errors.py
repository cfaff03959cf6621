"""What the maths raises when it is given parameters that cannot work."""


class BadParameter(ValueError):
    """The caller's fault. `name` is the parameter, and `problem` is a sentence that follows its name."""

    def __init__(self, name: str, problem: str) -> None:
        super().__init__(f"{name}: {problem}")
        self.name = name
        self.problem = problem
