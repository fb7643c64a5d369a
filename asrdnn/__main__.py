from asrdnn.cli.main import main

main()
