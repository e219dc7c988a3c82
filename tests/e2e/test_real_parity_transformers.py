"""A real `transformers serve` answers the same through the proxy as on its own Chat endpoint."""

from support import parity_requests as requests
from support.parity import ParityCase
from support.testbed import Transformers, needs_testbed


@needs_testbed
class Plain(ParityCase):
    flags = "--server", "transformers"

    @classmethod
    def setUpClass(cls):
        cls.server = Transformers(cls)

    def test_the_parity_set(self):
        sampling = {"a seed", "a seed with top_p", "a frequency penalty", "a logit bias"}
        formats = set(requests.FORMATS) - {"the text format"}
        on_chat = {*requests.NEEDING_CHAT, *requests.STOPS, *sampling, *formats}
        self.assert_parity_of_all(requests.STANDARD, on_chat)
