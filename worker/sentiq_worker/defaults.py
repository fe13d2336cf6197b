"""What the command line and the Python interface both start from."""

REDIS = "redis://127.0.0.1:6379"
QUEUE = "sentiq"
DB = "sqlite:///sentiq.db"
MODEL = "transformer"
QUEUE_BYTES = 256 << 20
WORKER_PORTS = range(9750, 9814)
MONITOR_PORT = 9749
HTTP_PORT = 8750
