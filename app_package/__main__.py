"""The MONAI Deploy entry point. It takes the options of `medvqa run`, and the SDK's path variables."""

from medvqa_monai.cli.run import run

if __name__ == "__main__":
    run(prog_name="app_package")
