"""Joins several processes by `jax.distributed`, so that the devices of all of them are one set."""

from __future__ import annotations

import atexit
import os
import socket
import sys
from collections.abc import Callable, Sequence

import jax
import numpy as np
from jax._src import distributed, xla_bridge
from jaxlib import _jax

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
    peers.join(number, _exchanger())
    atexit.register(_leave)


def _address_towards(host: str, port: int) -> str:
    """This host's own address on the way to another. Connecting a datagram socket sends nothing."""
    family, kind, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_DGRAM)[0]
    with socket.socket(family, kind) as probe:
        probe.connect(address)
        return str(probe.getsockname()[0])


def _exchanger() -> Callable[[Sequence[int]], Array]:
    """Gives every process the words of all. Their shape never changes, so it always fits."""
    devices = all_devices()
    _, rows = np.unique([device.process_index for device in jax.devices()], return_index=True)
    gather = jax.jit(lambda words: words, out_shardings=devices.everywhere)

    def exchange(words: Sequence[int]) -> Array:
        mine = np.tile(np.array(words, np.uint32), (devices.count, 1))
        try:
            return np.asarray(gather(devices.split(mine)))[rows]
        except (jax.errors.JaxRuntimeError, ValueError) as error:
            raise peers.OutOfStep(f"another process is lost: {error}") from None

    return exchange


def _leave() -> None:
    """JAX's own ending waits for the others, so where they may never come, it is cut out."""
    if not peers.leave():
        try:
            print("tailrace: a process was lost or cut short, so the job ends", file=sys.stderr)
            sys.stdout.flush()
        finally:
            os._exit(1)
