from taskcell_cli.main import main

main(prog_name="taskcell")
