"""A loaded model: frames and questions in, calibrated answers out."""

import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from threading import Lock

import numpy as np

from medvqa_monai.dicom.frames import Frame
from medvqa_monai.errors import MedVQAError
from medvqa_monai.facts.schema import Reading
from medvqa_monai.inference.abstention import check_threshold
from medvqa_monai.inference.answerer import Answerer, load_array
from medvqa_monai.inference.attribute_estimator import AttributeEstimator
from medvqa_monai.inference.encoded_series import EncodedSeries, encode_series
from medvqa_monai.inference.encoders import Device, choose_device, open_encoder
from medvqa_monai.inference.fusion_answers import check_fusion_question, decide_fusion_answer, find_calibration
from medvqa_monai.inference.intent_evaluation import evaluate_intent
from medvqa_monai.model_folder import DEFAULT_MODEL, FAMILIAR, find_model, read_manifest
from medvqa_monai.pictures import load_frames
from medvqa_monai.questions import Question, as_questions
from medvqa_monai.results import Answer, get_status
from medvqa_monai.schema.estimates import Abstention, Verdict
from medvqa_monai.schema.intents import AllOf, Choice, HasLabel, QuestionIntent, iter_labels
from medvqa_monai.text import plain_wording


class Model:
    def __init__(self, folder: Path, device: Device = "auto") -> None:
        self.folder, self.manifest = folder, read_manifest(folder)
        self.device = choose_device(device)
        self.encoder = open_encoder(folder, self.manifest, self.device)
        self.estimator = AttributeEstimator(folder, self.manifest, self.get_answerer)
        self._centroids = load_array(folder / FAMILIAR) if self.manifest.familiarity else None
        self._answerer: Answerer | None = None
        self._answerer_lock = Lock()
        attribute_questions = {
            plain_wording(text) for entry in self.manifest.attributes.values() for text in entry.questions
        }
        self._fine_tuned_questions = self.manifest.site.keys() - attribute_questions

    def ask(self, image: str | os.PathLike[str], questions: str | Sequence[str]) -> list[Answer]:
        """One answer for each question, about a DICOM file, a series folder, a PNG or a JPEG.

        A question may be the id of a built-in one. Raises MedVQAError if the image cannot be read.
        """
        parsed = as_questions([questions] if isinstance(questions, str) else questions)
        return self.answer(self.encode(load_frames(Path(image)), parsed), parsed)

    def get_answerer(self) -> Answerer:
        """Return the fusion network. It is loaded on first use, because questions about attributes do not need it."""
        with self._answerer_lock:
            self._answerer = self._answerer or Answerer(self.folder, self.manifest)
            return self._answerer

    def get_intent(self, question: Question) -> QuestionIntent | None:
        """Return the parsed question, unless fine-tuning has given its text a meaning of its own."""
        is_fine_tuned = not question.is_built_in and plain_wording(question.text) in self._fine_tuned_questions
        return None if is_fine_tuned else question.intent

    def uses_attributes(self, question: Question) -> bool:
        """Return whether `question` is answered from the attribute estimates, and not by the fusion network."""
        intent = self.get_intent(question)
        return intent is not None and self.estimator.entries.keys() >= set(intent.attribute_ids)

    def interpret(self, question: Question) -> str | None:
        """Return how `question` is read, or None if it is neither parsed nor validated."""
        if intent := self.get_intent(question):
            return intent.describe()
        if find_calibration(self.manifest, question.text):
            return f"trained question: {plain_wording(question.text)}"
        return None

    def check_question(self, question: Question) -> Abstention | None:
        """Return why the pixels of no series can give a stated answer to `question`, or None if some can."""
        intent = self.get_intent(question)
        if intent and self.uses_attributes(question):
            return self.estimator.check_intent(intent, question.min_confidence)
        (scored,) = self.get_answerer().score(self._blank_features, [question.text])
        calibration = find_calibration(self.manifest, question.text) or scored.calibration
        abstention = check_fusion_question(self.manifest, question, scored)
        return abstention or check_threshold(1, calibration.threshold, question.min_confidence)

    def encode(self, frames: Sequence[Frame], questions: Sequence[Question] | None = None) -> EncodedSeries:
        """Encode `frames` for `questions`, or by default for any question."""
        hounsfield_ids = {name for name, entry in self.estimator.entries.items() if entry.has_hounsfield_network}
        if questions is not None:
            intents = [intent for question in questions if (intent := self.get_intent(question))]
            hounsfield_ids &= {name for intent in intents for name in intent.required_attribute_ids}
        with_display = questions is None or not all(map(self.uses_attributes, questions))
        arguments = (frames, self.encoder, self.manifest, self._centroids)
        return encode_series(*arguments, with_display=with_display, with_hounsfield=bool(hounsfield_ids))

    def answer(self, encoded: EncodedSeries, questions: Sequence[Question]) -> list[Answer]:
        """Answer `questions` from the pixels alone."""
        fusion_questions = [question for question in questions if not self.uses_attributes(question)]
        fusion_answers = iter(self.ask_fusion_network(encoded, fusion_questions))
        estimates = self.estimator.estimate(encoded) if len(fusion_questions) < len(questions) else {}
        answers = []
        for question in questions:
            if (intent := question.intent) and self.uses_attributes(question):
                verdict = evaluate_intent(intent, estimates, question.min_confidence)
                answers.append(self._build_answer(question, verdict, intent.question_type))
            else:
                verdict, kind = next(fusion_answers)
                answers.append(self._build_answer(question, verdict, kind if verdict.text is not None else None))
        return answers

    def ask_fusion_network(self, encoded: EncodedSeries, questions: Sequence[Question]) -> list[tuple[Verdict, str]]:
        """Return the fusion network's verdict on each question, and the kind that it assigns to the question."""
        if not questions:
            return []
        assert encoded.display_features is not None, "the series was encoded for other questions"
        scores = self.get_answerer().score(encoded.display_features, [question.text for question in questions])
        return [
            (decide_fusion_answer(self.manifest, question, scored, encoded), scored.kind)
            for question, scored in zip(questions, scores, strict=True)
        ]

    @cached_property
    def _blank_features(self) -> np.ndarray:
        """The features of a black frame. The fusion network needs an image even to classify a question."""
        size = self.manifest.preprocessing.size
        return self.encoder(np.zeros((1, 3, size, size), np.float32))

    def _build_answer(self, question: Question, verdict: Verdict, kind: str | None) -> Answer:
        intent, abstention = self.get_intent(question), verdict.abstention
        return Answer(
            question=question.text,
            text=verdict.text,
            confidence=verdict.confidence,
            status=get_status(verdict),
            reason=abstention.message if abstention else None,
            kind=kind,
            frames=verdict.frames,
            reading=_build_reading(intent) if intent else None,
            interpretation=self.interpret(question),
            reason_code=abstention.code if abstention else None,
        )


def _build_reading(intent: QuestionIntent) -> Reading | None:
    """`Reading` can express a conjunction of labels, a choice or an attribute, and no negation."""
    query = intent.query
    operands = query.operands if isinstance(query, AllOf) else (query,)
    labels = list(iter_labels(query))
    if labels and not isinstance(query, Choice) and not all(isinstance(operand, HasLabel) for operand in operands):
        return None
    return Reading(intent.question_type, tuple(sorted(label.answer_text for label in labels)))


def load_model(folder: str | os.PathLike[str] | None = None, device: Device = "auto") -> Model:
    """The model in `folder`, or the one that ships. Raises MedVQAError if it cannot be used."""
    try:
        return Model(find_model(Path(folder)) if folder is not None else DEFAULT_MODEL, device)
    except OSError as error:
        raise MedVQAError(f"cannot read the model in {folder}: {error.strerror}") from error
