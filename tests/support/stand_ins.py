"""An S3 server and an IndexNow endpoint, on loopback."""

import contextlib
import io
import json
import logging
import re
import tempfile
import threading
from pathlib import Path
from urllib.parse import urlsplit

from werkzeug import Request, Response
from werkzeug.serving import make_server

ACCESS_KEY, SECRET = "FAKEACCESSKEYID", "fake-secret-access-key"
KEY = "fake-indexnow-key-0123"


@contextlib.contextmanager
def hosting(application):
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = make_server("127.0.0.1", 0, application, threaded=True)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.server_port}"
    finally:
        server.shutdown()
        server.server_close()


def refusal(status, code):
    """S3 quotes the access key in such a reply."""
    body = f"<Error><Code>{code}</Code><AWSAccessKeyId>{ACCESS_KEY}</AWSAccessKeyId></Error>"
    return Response(body, status)


class S3:
    """moto's S3, with one bucket. `before` and `after` see each request, and may answer it."""

    def __init__(self):
        from moto.server import create_backend_app

        self._moto = create_backend_app("s3")
        self._atomic = threading.Lock()  # moto tests a condition and writes in two steps
        self.before = self.after = lambda request: None
        self.changes = []

    def __call__(self, environ, start):
        request = Request(environ)
        body = request.get_data()
        environ["wsgi.input"] = io.BytesIO(body)
        deleted = re.search(rb"<Key>(.*?)</Key>", body) if "delete" in request.args else None
        request.name = (deleted[1].decode() if deleted else request.path).rpartition("/")[2]
        request.verb = "DELETE" if deleted else request.method
        request.publishes = request.verb in ("PUT", "DELETE") and request.name.startswith("sitemap")
        if answer := self.before(request):
            return answer(environ, start)
        with self._atomic:
            reply = Response.from_app(self._moto, environ, buffered=True)
            if request.verb in ("PUT", "DELETE") and reply.status_code < 300:
                self.changes.append((request.verb, request.name))
            return (self.after(request) or reply)(environ, start)

    def connect(self, url):
        import boto3

        self.environment = {
            "AWS_ACCESS_KEY_ID": ACCESS_KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_ENDPOINT_URL": url,
        }
        self.client = boto3.client(
            "s3",
            "us-east-1",
            endpoint_url=url,
            aws_access_key_id=ACCESS_KEY,
            aws_secret_access_key=SECRET,
        )
        self.client.create_bucket(Bucket="site")

    def reset(self):
        self.before = self.after = lambda request: None
        self.objects.clear()
        self.changes.clear()

    @property
    def objects(self):
        from moto.core import DEFAULT_ACCOUNT_ID
        from moto.s3.models import s3_backends

        return s3_backends[DEFAULT_ACCOUNT_ID]["aws"].get_bucket("site").keys

    def put(self, key, body):
        self.client.put_object(Bucket="site", Key=key, Body=body)

    def download(self, prefix="maps/"):
        """Copy a folder to the disk, straight from the server's memory."""
        folder = Path(tempfile.mkdtemp(dir="."))
        for key in list(self.objects):
            if key.startswith(prefix) and "/" not in (name := key.removeprefix(prefix)):
                (folder / name).write_bytes(self.objects[key].value)
        return folder


@contextlib.contextmanager
def s3_running():
    s3 = S3()
    with hosting(s3) as url:
        s3.connect(url)
        yield s3


class Engine:
    """Holds each call to the protocol. `answer` may refuse one; `calls` are those accepted."""

    def __init__(self):
        self.url = ""
        self.calls = []
        self.attempts = 0
        self.answer = lambda call: None

    def __call__(self, environ, start):
        request = Request(environ)
        self.attempts += 1
        call = json.loads(request.get_data())
        folder = urlsplit(call.get("keyLocation", f"//{call['host']}/{KEY}.txt"))
        is_right = (
            (request.method, request.path) == ("POST", "/indexnow")
            and request.content_type == "application/json; charset=utf-8"
            and call["key"] == KEY
            and folder.netloc == call["host"]
            and folder.path.endswith(f"/{KEY}.txt")
            and 0 < len(call["urlList"]) <= 10_000
        )
        inside = re.escape(call["host"] + folder.path.removesuffix(f"{KEY}.txt"))
        covered = re.compile(rf"https?://{inside}[\w\-.~!$&'()*+,;=:@/?%]*", re.ASCII)
        if not (is_right and all(map(covered.fullmatch, call["urlList"]))):
            return Response(status=422)(environ, start)
        reply = self.answer(call) or Response()
        if reply.status_code < 300:
            self.calls.append(call)
        return reply(environ, start)

    def take(self):
        """Return the URLs accepted since the last time."""
        calls, self.calls = self.calls, []
        return sorted(url for call in calls for url in call["urlList"])


@contextlib.contextmanager
def engine_running():
    engine = Engine()
    with hosting(engine) as engine.url:
        yield engine
