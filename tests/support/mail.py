"""A mail server on loopback, which speaks just enough SMTP for Django's own backend."""

import threading
from email import message_from_bytes, policy
from socketserver import StreamRequestHandler, ThreadingTCPServer


class _Conversation(StreamRequestHandler):
    def say(self, line):
        self.wfile.write(line + b"\r\n")

    def handle(self):
        if self.server.down:
            self.say(b"421 closing")
            return
        self.say(b"220 ready")
        for line in self.rfile:
            verb = line[:4].upper()
            if verb == b"RCPT" and any(each.encode() in line for each in self.server.refused):
                self.say(b"550 unknown")
            elif verb == b"DATA":
                self.say(b"354 go on")
                data = b"".join(iter(self.rfile.readline, b".\r\n"))
                self.server.messages.append(message_from_bytes(data, policy=policy.default))
                self.say(b"250 taken")
            else:
                self.say(b"221 bye" if verb == b"QUIT" else b"250 ok")


class MailServer(ThreadingTCPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Conversation)
        self.messages, self.refused, self.down = [], [], False
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def take(self):
        """What has arrived since the last call, by recipient. Two for one person is a failure."""
        taken, self.messages = self.messages, []
        by_recipient = {str(message["To"]): message for message in taken}
        assert len(by_recipient) == len(taken)
        return by_recipient
