"""The names that logs commonly give each column, the most specific first."""

CONVERSATION_IDS = (
    "conversation_id conversationid conv_id chat_id thread_id session_id dialogue_id dialog_id "
    "conversation_uuid message_tree_id"
)
_NAMES = {
    "id": f"{CONVERSATION_IDS} id uuid conversation_hash custom_id",
    "user": "user_id userid user hashed_ip customer_id account_id end_user_id safety_identifier "
    "username user_name user_email",
    "time": "time timestamp created_at create_time created datetime date_time date created_date "
    "start_time started_at sent_at time_stamp timestamp_utc time_utc tstamp ts",
    "model": "model model_name model_id ai_model model_slug llm",
    "feedback": "feedback user_feedback thumbs thumb vote",
    "reward": "reward reward_score",
    "messages": "messages conversations conversation chat thread turns dialogue dialog contents",
    "role": "role from sender speaker author message_role sender_type",
    "content": "content parts text value message body message_text message_content utterance",
    "prompt": "prompt user_message user_input user_prompt input_text question query instruction "
    "input human message text content user",
    "response": "response completion assistant_message assistant_response ai_response ai_output "
    "bot_response model_response output_text answer reply output assistant bot",
    "order": "turn turn_index turn_number message_index sequence seq position order index",
}
COLUMNS = {column: tuple(names.split()) for column, names in _NAMES.items()}
