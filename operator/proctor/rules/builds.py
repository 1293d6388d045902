"""Which images to build next."""

from collections import Counter
from collections.abc import Collection, Sequence

from proctor.api.pod import Pod
from proctor.api.tasks import Image, ImageKind


def next_builds(pending: Sequence[Image], pods: Collection[Pod], parallel: int) -> Sequence[Image]:
    """Each kind of image has its own room, since a model's build takes hours. A team builds one model at a time."""
    started, live = {pod.owner for pod in pods}, {pod.owner for pod in pods if not pod.ended and not pod.deleting}
    busy = [image for image in pending if image.key in live]
    waiting, chosen = [image for image in pending if image.key not in started], []
    for kind in ImageKind:
        while (teams := Counter(image.team for image in busy if image.kind is kind)).total() < parallel:
            able = [i for i in waiting if i.kind is kind and not (kind is ImageKind.MODEL and teams[i.team])]
            if not able:
                break
            image = min(able, key=lambda image: teams[image.team])
            waiting.remove(image)
            busy.append(image)
            chosen.append(image)
    return chosen
