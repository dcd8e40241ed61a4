"""Where the MAP specification puts things."""

APP, MODELS, DOCS = "/opt/holoscan/app", "/opt/holoscan/models", "/opt/holoscan/docs"
WORK, CONFIG, TOOLS = "/var/holoscan", "/var/holoscan/app.yaml", "/var/holoscan/tools"
MANIFESTS = {"app": "/etc/holoscan/app.json", "pkg": "/etc/holoscan/pkg.json"}
EXPORT = "/var/run/holoscan/export"
ENVIRONMENT = {
    "HOLOSCAN_APPLICATION": APP,
    "HOLOSCAN_INPUT_PATH": f"{WORK}/input",
    "HOLOSCAN_OUTPUT_PATH": f"{WORK}/output",
    "HOLOSCAN_LOGS_PATH": f"{WORK}/logs",
    "HOLOSCAN_WORKDIR": WORK,
    "HOLOSCAN_MODEL_PATH": MODELS,
    "HOLOSCAN_DOCS_PATH": DOCS,
    "HOLOSCAN_CONFIG_PATH": CONFIG,
    "HOLOSCAN_APP_MANIFEST_PATH": MANIFESTS["app"],
    "HOLOSCAN_PKG_MANIFEST_PATH": MANIFESTS["pkg"],
}
