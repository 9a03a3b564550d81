from kobo.cli import main

main(prog_name="kobo")
