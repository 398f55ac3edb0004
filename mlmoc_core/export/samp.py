"""Send the members to TOPCAT, Aladin or another program on this machine's SAMP hub."""

import warnings
from xmlrpc.client import Error as RpcError

from mlmoc_core.analysis.study import Study
from mlmoc_core.export.members import members_export
from mlmoc_core.io.archive.cache import cache_folder
from mlmoc_core.pipeline.result import Result
from mlmoc_core.support.atomic import write_atomically
from mlmoc_core.support.errors import MlmocError

_MESSAGE = "table.load.votable"


def send_members(subject: Result | Study) -> list[str]:
    """Send the members to TOPCAT, Aladin or another program on this machine's SAMP hub.

    Parameters
    ----------
    subject : Result or Study
        A `Study` adds what its isochrones and catalogue give.

    Returns
    -------
    list of str
        The names of the programs that were sent the table. They read it from the cache folder.
    """
    from pyvo import samp

    study = Study.of(subject)
    name = f"{study.file_stem}_members"
    # Left on, this option makes the library call an outside host to learn the machine's name.
    with samp.conf.set_temp("use_internet", False), warnings.catch_warnings(action="ignore"):
        client = samp.SAMPIntegratedClient(name="mlmoc", addr="127.0.0.1", callable=False)
        try:
            client.connect()
            try:
                if not (listeners := client.get_subscribed_clients(_MESSAGE)):
                    raise MlmocError("No program on the SAMP hub takes tables. Start TOPCAT or Aladin.")
                path = cache_folder().resolve() / "sent" / f"{name}.vot"
                write_atomically(path, members_export(study).to_bytes("vot"), make_folder=True)
                client.notify_all({"samp.mtype": _MESSAGE, "samp.params": {"url": path.as_uri(), "name": name}})
                return [client.get_metadata(listener).get("samp.name", listener) for listener in listeners]
            finally:
                client.disconnect()
        except (samp.SAMPHubError, samp.SAMPProxyError, RpcError, OSError) as error:
            raise MlmocError("No SAMP hub answers. Start TOPCAT or Aladin on the machine that runs mlmoc.") from error
