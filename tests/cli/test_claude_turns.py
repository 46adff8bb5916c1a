"""Tests for Claude Code turns that do not start with a user prompt."""

from harness import LakeTest, make_claude_record


class TurnTest(LakeTest):
    def test_responses_to_agent_messages_are_counted_when_gateway_reuses_message_id(self):
        texts = ["go", '<teammate-message teammate_id="a">hi</teammate-message>', "<task-notification/>"]
        for index, text in enumerate(texts):
            usage = {"input_tokens": 100 * (index + 1), "output_tokens": 20}
            self.append_claude(
                "s",
                [
                    make_claude_record("user", text),
                    make_claude_record("assistant", "ok", usage=usage, message_id="relay"),
                ],
            )
        self.run_cli("backfill")
        self.assertEqual(sum(event["tokens_in"] or 0 for event in self.read_events()), 600)

    def test_client_command_is_a_prompt_only_if_model_responds(self):
        template = "<command-name>/{}</command-name>\n      <command-args>{}</command-args>"
        records = [
            make_claude_record("user", template.format("theme", "dark")),
            make_claude_record("user", "<local-command-stdout>done</local-command-stdout>"),
            make_claude_record("assistant", "a background task has ended"),
            make_claude_record("user", template.format("review", "cart")),
            make_claude_record("user", "Review the module.", isMeta=True),
            make_claude_record("assistant", "reviewed"),
        ]
        self.append_claude("s", records)
        self.run_cli("backfill")
        self.assertEqual(self.read_texts(), ["/review cart"])
