def waiting() -> bool:
    return False


def run() -> None:
    pass
