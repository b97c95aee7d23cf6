from gazeedge.cli import main

main(prog_name="gazeedge")
