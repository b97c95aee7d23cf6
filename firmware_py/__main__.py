from firmware_py.cli import main

main(prog_name="gazeedge-device")
