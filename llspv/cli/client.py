"""The server's client."""


def delegate(arguments: list[str]) -> int | None:
    return None


def stop_server() -> int:
    return 0
