"""A toolkit whose simulator leaves given files behind, so that each rule can be tried alone."""

import asyncio
import io

from PIL import Image

from morpheus_ray.toolkit.simulator import SimulationResult
from morpheus_ray.toolkit.tools import Toolkit

MODEL = """<?xml version="1.0" encoding="UTF-8"?>
<MorpheusModel version="4">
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
    <Field symbol="u" value="space.x"><Diffusion rate="1"/></Field>
  </Global>
  <Analysis>
    <Gnuplotter time-step="1"><Terminal name="png"/><Plot><Field symbol-ref="u"/></Plot></Gnuplotter>
    <Logger time-step="5"><Input><Symbol symbol-ref="u"/></Input><Output><TextOutput/></Output></Logger>
    <ModelGraph format="dot" include-tags="#untagged" reduced="false"/>
  </Analysis>
</MorpheusModel>
"""


def png(size=(40, 30), colour="red"):
    Image.new("RGB", size, colour).save(data := io.BytesIO(), "PNG")
    return data.getvalue()


def frames(count, series="plot"):
    return {f"{series}_{time}.png": png() for time in range(count)}


def progress(*times):
    return "".join(f"Time: {time}\n" for time in times).encode()


class Workbench:
    """Calls the toolkit's methods without `await`."""

    def __init__(self, folder, **options):
        folder.mkdir(exist_ok=True)
        self.folder, self.requests, self.files, self.return_code = folder, [], {}, 0
        self.kit = Toolkit(folder, self, **options)

    def __getattr__(self, tool):
        return lambda *args, **kwargs: asyncio.run(getattr(self.kit, tool)(*args, **kwargs))

    async def simulate(self, request, attempt_dir):
        self.requests.append(request)
        for name, content in self.files.items():
            (attempt_dir / name).parent.mkdir(exist_ok=True)
            (attempt_dir / name).write_bytes(content)
        return SimulationResult(self.return_code, self.return_code == 124, 1.25, request.engine, "1.0")

    def attempt(self, files=None, model=MODEL, return_code=0, **options):
        self.files, self.return_code = files or {}, return_code
        self.write_model_xml(model)
        return self.run_morpheus_model("model.xml", **options)
