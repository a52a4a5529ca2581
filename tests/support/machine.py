"""A folder and an environment in which a vendor's runtime sees an invented GPU."""

import json
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Machine:
    folder: Path
    environment: dict[str, str]

    def run(self, *arguments, **variables):
        """Run Python there, and give the finished process."""
        command = [sys.executable, *map(str, arguments)]
        environment = {**self.environment, **variables}
        return subprocess.run(
            command, cwd=self.folder, env=environment, capture_output=True, text=True, timeout=120
        )

    def ask(self, script, *arguments, **variables):
        """Run a script that sets `answer`, and give that."""
        script = f"import json, sys\n{textwrap.dedent(script)}\nprint(json.dumps(answer))"
        process = self.run("-c", script, *arguments, **variables)
        assert process.returncode == 0, process.stderr
        return json.loads(process.stdout)

    def launchcfg(self, *words, **variables):
        """Run the command line there."""
        entry = "from launchcfg.cli.main import main; raise SystemExit(main())"
        return self.run("-c", entry, *words, **variables)
