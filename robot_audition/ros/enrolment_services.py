"""The tracker node's services that enrol, list and remove voices."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.task import Future

from robot_audition.errors import InputError
from robot_audition.pipeline.live_enrolment import Job, LiveEnrolment
from robot_audition.ros.base.messages import import_service_class
from robot_audition.ros.base.node import BaseNode, set_response


class EnrolmentServices:
    """Runs each request's job on a worker thread, so that it never delays a frame."""

    def __init__(self, node: BaseNode, enrolment: LiveEnrolment) -> None:
        self._node, self._enrolment = node, enrolment
        self._pool = ThreadPoolExecutor(1, "enrolment")
        # A pending response must not block the default group, which receives the audio.
        group = MutuallyExclusiveCallbackGroup()
        for service, type_name, create_job in (
            ("~/enroll_speaker", "EnrollSpeaker", enrolment.create_enrolment_job),
            ("~/name_speaker", "NameSpeaker", enrolment.create_naming_job),
            ("~/list_speakers", "ListSpeakers", enrolment.create_listing_job),
            ("~/remove_speaker", "RemoveSpeaker", enrolment.create_removal_job),
        ):
            callback = partial(self._on_request, create_job)
            service_class = import_service_class(type_name)
            node.create_service(service_class, service, callback, callback_group=group)

    async def _on_request(
        self, create_job: Callable[[Any], Job], request: Any, response: Any
    ) -> Any:
        try:
            job = create_job(request)
            future = Future(executor=self._node.executor)
            self._pool.submit(self._enrolment.run_job, job).add_done_callback(future.set_result)
            message, voiceprints = (await future).result()
        except (InputError, OSError) as error:
            return set_response(response, False, error)
        self._enrolment.tracker.set_enrolled(voiceprints)
        if hasattr(response, "names"):
            response.names = list(voiceprints)
            response.durations_s = [float(each.duration_s) for each in voiceprints.values()]
        return set_response(response, True, message)
