"""Joins several processes by `jax.distributed`, so that the devices of all of them are one set."""

from __future__ import annotations

import atexit
import contextlib
import os
import socket
import sys
from collections.abc import Sequence

import jax
import numpy as np
from jax._src import distributed, xla_bridge
from jax._src.lib import _jax

from tailrace.engine import Array

from .. import peers
from .devices import all_devices

SILENT_SECONDS = 30  # A process that is not heard from for so long is lost, and the rest end.


def join(host: str, port: int, count: int, number: int, device: int | None = None) -> None:
    """Process 0 listens at the address. With `device`, this one keeps to that of its host's."""
    own_address = _address_towards(host, port)
    coordinator = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    jax.distributed.initialize(
        coordinator,
        count,
        number,
        None if "JAX_LOCAL_DEVICE_IDS" in os.environ else device,
        cluster_detection_method="deactivate",
        heartbeat_timeout_seconds=SILENT_SECONDS,
        coordinator_bind_address=coordinator,  # By default it is open on every interface.
    )

    def processor() -> object:
        """JAX has no setting for this, and would listen wherever the host's name leads."""
        client = distributed.global_state.client
        return xla_bridge.make_cpu_client(_jax.make_gloo_tcp_collectives(client, own_address))

    xla_bridge.register_backend_factory("cpu", processor, priority=0, fail_quietly=False)
    exchange = _Exchange()
    atexit.register(exchange.close)
    peers.join(number, exchange)


def _address_towards(host: str, port: int) -> str:
    """This host's own address on the way to another. Connecting a datagram socket sends nothing."""
    family, kind, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_DGRAM)[0]
    with socket.socket(family, kind) as probe:
        probe.connect(address)
        return str(probe.getsockname()[0])


class _Exchange:
    """Gives every process the words of all. Their shape never changes, so it always fits."""

    def __init__(self) -> None:
        self._devices, self._is_lost = all_devices(), False
        owners = [device.process_index for device in jax.devices()]
        self._rows = np.unique(owners, return_index=True)[1]
        self._gather = jax.jit(lambda words: words, out_shardings=self._devices.everywhere)

    def __call__(self, words: Sequence[int]) -> Array:
        mine = np.tile(np.array(words, np.uint32), (self._devices.count, 1))
        try:
            return np.asarray(self._gather(self._devices.split(mine)))[self._rows]
        except (jax.errors.JaxRuntimeError, ValueError) as error:
            self._is_lost = True
            raise peers.OutOfStep(f"another process is lost: {error}") from None

    def close(self) -> None:
        with contextlib.suppress(peers.OutOfStep):
            peers.leave()
        if self._is_lost:  # JAX would wait for it to say goodbye, and then abort.
            print("tailrace: ending, since another process is lost", file=sys.stderr, flush=True)
            with contextlib.suppress(OSError, ValueError):
                sys.stdout.flush()
            os._exit(1)
