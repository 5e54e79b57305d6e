from system1_action.cli.main import main

main(prog_name="system1")
