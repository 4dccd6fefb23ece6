"""Papers, models and replies for the tests of `run`, and the command itself as a process."""

import os
import re
import subprocess
from pathlib import Path

import duckdb
import psutil
import pymupdf

from morpheus_ray.providers import CREDENTIAL_VARIABLES
from tests.scripted_server import call
from tests.support import MORPHEUS_RAY
from tests.support import eventually as eventually

CRITERIA = ("source_coverage", "mechanism_mapping", "observable_alignment", "parameter_plausibility")
COMMAND = [*MORPHEUS_RAY, "run"]
REPOSITORY = Path(__file__).parents[2]
RUN = call("run_morpheus_model", xml_path="model.xml")

MODEL = """<MorpheusModel version="4">
  <Description><Title>Decay</Title></Description>
  <Space>
    <Lattice class="square">
      <Size symbol="size" value="20, 20, 0"/>
      <Neighborhood><Order>1</Order></Neighborhood>
    </Lattice>
    <SpaceSymbol symbol="space"/>
  </Space>
  <Time><StartTime value="0"/><StopTime value="10"/><TimeSymbol symbol="time"/></Time>
  <Global>
    <Constant symbol="k" value="0.1"/>
    <Field symbol="u" value="rand_uni(0, 1)"><Diffusion rate="0.1"/></Field>
    <System solver="Euler [fixed, O(1)]" time-step="0.1">
      <DiffEqn symbol-ref="u"><Expression>-k * u</Expression></DiffEqn>
    </System>
  </Global>
  <Analysis>
    <Gnuplotter time-step="1"><Terminal name="png"/><Plot><Field symbol-ref="u"/></Plot></Gnuplotter>
    <ModelGraph format="dot" reduced="false" include-tags="#untagged"/>
  </Analysis>
</MorpheusModel>
"""
CHECKS = """\
version: 1
written_by: model
seeds: 2
roles:
  u: {kind: field, means: The signal.}
  k: {kind: parameter, means: Its rate of decay.}
checks:
  - {id: decays, says: The signal decays., measure: fold(mean(u)), above: 0.3173, below: 0.4173}
  - id: needs_decay
    says: Without decay it stays.
    measure: fold(mean(u))
    below: 0.9
    control: {set: {k: 0}, above: 0.99}
"""
JUDGED = "  - {id: even, says: It evens out., judge: 'Is u more even at the end?', weight: 2}\n"
BROKEN_MODEL = MODEL.replace("-k * u", "-decay * u")
BROKEN_LINE = 15
ENDLESS_MODEL = MODEL.replace('StopTime value="10"', 'StopTime value="1e9"').replace('step="1"', 'step="1e8"')


def rubric(*scores):
    criteria = {
        name: {"score": score, "evidence": ["Fig. 1"], "rationale": "Compared."}
        for name, score in zip(CRITERIA, scores, strict=True)
    }
    return criteria | {"summary": "It decays."}


def report(**changes):
    done = {"status": "completed", "summary": "Built it.", "modelChanged": True, "morpheusRan": True}
    return done | {"needsAnotherCycle": False, "reproduction": rubric(2, 2, 2, 2)} | changes


def write(model):
    return call("write_model_xml", xml_content=model)


def answer(**changes):
    return call("final_answer", **report(**changes))


def pdf(text, **options):
    with pymupdf.open() as document:
        document.new_page().insert_text((72, 72), f"{text}\nA field u decays at the rate k = 0.1 while it diffuses.")
        return document.tobytes(**options)


def scanned_pdf():
    with pymupdf.open(stream=pdf("Scanned")) as typed, pymupdf.open() as document:
        page = document.new_page()
        page.insert_image(page.rect, pixmap=typed[0].get_pixmap(dpi=50))
        return document.tobytes()


def without_warnings(text):
    return re.sub(r"(?m)^warning: .*\n", "", text)


def environment(**variables):
    """Without the developer's own keys, endpoints and cluster."""
    unwanted = {*CREDENTIAL_VARIABLES, "RAY_ADDRESS", "FORCE_COLOR"}
    return {name: value for name, value in os.environ.items() if name not in unwanted} | variables


def start(folder, *arguments, command=COMMAND, **variables):
    """In a process group of its own, as a shell would start it."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "encoding": "utf-8"}
    line = [*command, *map(str, arguments)]
    return psutil.Popen(line, cwd=folder, env=environment(**variables), start_new_session=True, **pipes)


def finish(process):
    stdout, stderr = process.communicate()
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)


def benchmark_in(folder):
    (benchmark,) = (folder / "benchmark_runs").iterdir()
    return benchmark


def rows(benchmark, table):
    return duckdb.read_parquet(str(benchmark / "tables" / f"{table}.parquet")).to_arrow_table().to_pylist()
