"""A real SMTP server (aiosmtpd) that keeps what it is sent."""

import asyncio
import email
import email.policy
import threading
from dataclasses import dataclass
from email.message import EmailMessage

from aiosmtpd.smtp import SMTP, AuthResult


@dataclass
class Delivery:
    sender: str
    recipients: list[str]
    message: EmailMessage

    @property
    def subject(self):
        return str(self.message["Subject"])

    @property
    def body(self):
        return self.message.get_body(("plain",)).get_content().replace("\r\n", "\n")


class MailSink:
    """Serves until `close`, or the end of a `with`.

    `after_data` is what happens once a message has arrived: "accept", "refuse" it, or keep it and then
    "hang_up" or "stall" without a word. It may be changed at any time. `login` is a (user, password) to
    insist on, and `tls` an `ssl.SSLContext` with which to insist on STARTTLS.
    """

    def __init__(self, *, after_data="accept", unknown_recipients=(), login=None, tls=None, host="127.0.0.1"):
        self.deliveries = []
        self.after_data = after_data
        self.unknown_recipients = unknown_recipients
        self._arrived = threading.Condition()
        self._loop = asyncio.new_event_loop()

        def check_login(server, session, envelope, mechanism, given):
            return AuthResult(success=(given.login.decode(), given.password.decode()) == login, handled=False)

        def session():
            security = {"tls_context": tls, "require_starttls": bool(tls), "auth_required": bool(login)}
            return SMTP(self, hostname="sink", authenticator=check_login, loop=self._loop, **security)

        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        listening = self._loop.create_server(session, host, 0)
        self._server = asyncio.run_coroutine_threadsafe(listening, self._loop).result()
        self.url = f"smtp://{host}:{self._server.sockets[0].getsockname()[1]}"

    def toml(self, extra=""):
        return f'[mail]\nurl = "{self.url}"\nfrom = "agent@example.com"\n{extra}\n'

    def wait_for(self, count=1, timeout=30):
        """The deliveries, once there are at least `count`."""
        with self._arrived:
            assert self._arrived.wait_for(lambda: len(self.deliveries) >= count, timeout), self.deliveries
        return self.deliveries

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address in self.unknown_recipients:
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        behaviour = self.after_data
        if behaviour == "refuse":
            return "554 Message refused"
        message = email.message_from_bytes(envelope.content, policy=email.policy.default)
        with self._arrived:
            self.deliveries.append(Delivery(envelope.mail_from, envelope.rcpt_tos, message))
            self._arrived.notify_all()
        if behaviour == "hang_up":
            server.transport.abort()
        if behaviour == "stall":
            await asyncio.Event().wait()
        return "250 OK"

    async def _shut_down(self):
        self._server.close()
        sessions = asyncio.all_tasks() - {asyncio.current_task()}
        for task in sessions:
            task.cancel()
        await asyncio.gather(*sessions, return_exceptions=True)

    def close(self):
        asyncio.run_coroutine_threadsafe(self._shut_down(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()
