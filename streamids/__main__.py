from streamids.cli.main import main

main(prog_name="streamids")
