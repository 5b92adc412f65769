import importlib.util
import socket

from feedline.server import serving
from feedline.sessions.link import MAX_BUFFER_BYTES


def test_the_kernels_queue_is_bounded_even_if_python_lacks_the_name_of_the_option(monkeypatch):
    option = serving._TCP_NOTSENT_LOWAT
    monkeypatch.delattr(socket, "TCP_NOTSENT_LOWAT", raising=False)
    afresh = importlib.util.module_from_spec(serving.__spec__)
    serving.__spec__.loader.exec_module(afresh)
    with afresh.bind("127.0.0.1", 0) as listener:
        assert listener.getsockopt(socket.IPPROTO_TCP, option) == MAX_BUFFER_BYTES
