"""This module is `hearts serve`, which runs one node or several."""

from dataclasses import replace

from hearts_server.cli.support import options, output
from hearts_server.cli.support.output import Json, Report
from hearts_server.cli.support.server_flags import Server, with_server
from hearts_server.core.wording import shell_words


@with_server
@options.with_output
def serve(server: Server) -> None:
    """Run a ladder server. Ctrl-C stops it at once, and SIGTERM after its running games."""
    from hearts_server.system.lifetime import outlast_reloads, tell_systemd_ready

    outlast_reloads()  # The imports take a moment.

    from hearts_server.hosting.environment import make_environment
    from hearts_server.node.data import prepare_data
    from hearts_server.node.node import Addresses, run_node
    from hearts_server.node.workers import run_workers
    from hearts_server.system.certificates import Certificate
    from hearts_server.system.files import ADMIN_TRUST_FILE
    from hearts_server.system.logs import log_to_stderr

    wanted, workers, requirements = server
    data, site, is_new = wanted.data, wanted.public_url, not wanted.data.exists()
    certificate = wanted.tls and Certificate(wanted.tls)  # A bad one is refused before anything is installed.
    log_to_stderr(wanted.log_as_json)
    if requirements is not None:
        python = make_environment(requirements, prepare_data(data) / "environments", output.note)
        wanted = replace(wanted, hosting=replace(wanted.hosting, python=python))

    def ready(nodes: list[Addresses]) -> None:
        first, code = nodes[0], nodes[0].join_code
        addresses: list[Json] = [{"grpc": node.grpc, "web": node.web} for node in nodes]
        summary = addresses[0] | ({"join_code": code} if code else {}) | ({"nodes": addresses} if workers > 1 else {})
        unknown = wanted.public_address(f"THIS-MACHINE:{first.grpc.rpartition(':')[2]}")
        flags = f"--server {wanted.address_in_invites(first.grpc) or unknown}" + (f" --code {code}" if code else "")
        if certificate and certificate.authority:
            flags += " " + shell_words("--ca", str(data / ADMIN_TRUST_FILE))
        closed = "Joining is closed, so people enter with their invites."
        lines = [
            f"Hearts Arena is ready: gRPC on {first.grpc}, and the rankings at {site or first.web}",
            f"{'Made a new data folder' if is_new else 'Its data folder'}: {data.resolve()}",
            f"To enter: hearts join NAME {flags}" if first.is_joinable else closed,
        ]
        output.write(Report(summary, lines))
        tell_systemd_ready()

    if workers == 1:
        run_node(wanted, lambda node: ready([node]))
    else:
        run_workers(wanted, workers, ready)
