"""The entry point of the `ql` command."""

from ql_edit.packages import claim_packages
from qlcore.threads import share_cores


def main() -> None:
    claim_packages()
    share_cores()
    from ql_edit.cli import app

    app.main()


if __name__ == "__main__":
    main()
