from ql_edit.cli.app import main

main()
