"""Stands in for Caddy: ends TLS, and hands each connection to the next web process."""

import asyncio
import ssl
import threading
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from itertools import cycle

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat


def _self_signed(file):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=localhost")
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now, now + timedelta(1))
    private = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    file.write_bytes(private + builder.sign(key, hashes.SHA256()).public_bytes(Encoding.PEM))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(file)
    return context


async def _copy(reader, writer):
    with suppress(OSError):
        while data := await reader.read(65536):
            writer.write(data)
            await writer.drain()
    writer.close()


@contextmanager
def tls_proxy(listener, ports, folder):
    turns, context = cycle(ports), _self_signed(folder / "localhost.pem")
    stopping = threading.Event()

    async def relay(reader, writer):
        with suppress(OSError, asyncio.CancelledError):
            web_reader, web_writer = await asyncio.open_connection("127.0.0.1", next(turns))
            await asyncio.gather(_copy(reader, web_writer), _copy(web_reader, writer))
        writer.close()

    async def serve():
        server = await asyncio.start_server(relay, sock=listener, ssl=context)
        await asyncio.to_thread(stopping.wait)
        server.close()

    thread = threading.Thread(target=lambda: asyncio.run(serve()), daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()
