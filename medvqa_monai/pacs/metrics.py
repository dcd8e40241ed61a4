"""The listener's Prometheus metrics and health check."""

from collections.abc import Callable
from http.server import ThreadingHTTPServer
from threading import Thread

from prometheus_client import Counter, Gauge, Histogram, MetricsHandler

from medvqa_monai.errors import MedVQAError

OBJECTS = Counter("medvqa_objects", "Objects received, by outcome.", ["outcome"])
REJECTED = Counter("medvqa_rejected_associations", "Associations rejected.")
SET_ASIDE = Counter("medvqa_images_set_aside", "Acknowledged images that no report covers.")
DELIVERIES = Counter("medvqa_deliveries", "Attempts to deliver a report, by outcome.", ["outcome"])
ANSWERING = Histogram("medvqa_answer_seconds", "Time to answer a study and make its report.")
COLLECTING = Gauge("medvqa_studies_collecting", "Studies with images that no report covers yet.")
UNDELIVERED = Gauge("medvqa_studies_undelivered", "Studies with a report that the PACS has not taken yet.")


def serve(host: str, port: int, trouble: Callable[[], str | None]) -> ThreadingHTTPServer:
    """/health answers 503 with what `trouble` returns, or 200; any other path gives the metrics."""

    class Handler(MetricsHandler):
        timeout = 10

        def do_GET(self) -> None:
            if self.path != "/health":
                return super().do_GET()
            self.send_response(503 if (problem := trouble()) else 200)
            self.send_header("Content-Type", "text/plain")
            self.end_headers()
            self.wfile.write(f"{problem or 'ok'}\n".encode())

    try:
        server = ThreadingHTTPServer((host, port), Handler)
    except OSError as error:
        raise MedVQAError(f"cannot serve metrics on {host}:{port}: {error.strerror}") from error
    Thread(target=server.serve_forever, daemon=True).start()
    return server
