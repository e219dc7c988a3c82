use async_openai::{Client, types::chat::*};
use futures::TryStreamExt;
use serde::Deserialize;
use serde_json::json;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

#[derive(Deserialize)]
struct City {
    city: String,
}

#[derive(Deserialize)]
struct Person {
    name: String,
    age: u32,
}

/// Returns the reply's text and its tool calls.
async fn ask(
    request: CreateChatCompletionRequest,
    streamed: bool,
) -> Result<(String, Vec<ChatCompletionMessageToolCalls>)> {
    let client = Client::new();
    if !streamed {
        let message = client
            .chat()
            .create(request)
            .await?
            .choices
            .remove(0)
            .message;
        return Ok((
            message.content.unwrap_or_default(),
            message.tool_calls.unwrap_or_default(),
        ));
    }
    let mut stream = client.chat().create_stream(request).await?;
    let mut text = String::new();
    let mut calls: Vec<ChatCompletionMessageToolCall> = Vec::new();
    while let Some(mut chunk) = stream.try_next().await? {
        let delta = chunk.choices.remove(0).delta;
        text.extend(delta.content);
        for piece in delta.tool_calls.unwrap_or_default() {
            if let Some(id) = piece.id {
                calls.push(ChatCompletionMessageToolCall {
                    id,
                    ..Default::default()
                });
            }
            if let Some(function) = piece.function {
                let whole = &mut calls[piece.index as usize].function;
                whole.name.extend(function.name);
                whole.arguments.extend(function.arguments);
            }
        }
    }
    Ok((text, calls.into_iter().map(Into::into).collect()))
}

async fn run_tools(mut request: CreateChatCompletionRequest, streamed: bool) -> Result<String> {
    let parameters = json!({"type": "object", "properties": {"city": {"type": "string"}}});
    let function = FunctionObjectArgs::default()
        .name("weather")
        .parameters(parameters)
        .build()?;
    request.tools = Some(vec![ChatCompletionTools::Function(ChatCompletionTool {
        function,
    })]);
    loop {
        let (text, calls) = ask(request.clone(), streamed).await?;
        if calls.is_empty() {
            return Ok(text);
        }
        // As in the crate's examples, the history keeps a turn's calls and not its text.
        let mut turn = ChatCompletionRequestAssistantMessageArgs::default();
        request
            .messages
            .push(turn.tool_calls(calls.clone()).build()?.into());
        for call in calls {
            if let ChatCompletionMessageToolCalls::Function(call) = call {
                let City { city } = serde_json::from_str(&call.function.arguments)?;
                let result = ChatCompletionRequestToolMessage {
                    content: format!("sunny in {city}").into(),
                    tool_call_id: call.id,
                };
                request.messages.push(result.into());
            }
        }
    }
}

async fn ask_for_person(mut request: CreateChatCompletionRequest) -> Result<String> {
    let properties = json!({"name": {"type": "string"}, "age": {"type": "integer"}});
    let json_schema = ResponseFormatJsonSchema {
        name: "person".into(),
        description: None,
        schema: json!({"type": "object", "properties": properties}),
        strict: None,
    };
    request.response_format = Some(ResponseFormat::JsonSchema { json_schema });
    let Person { name, age } = serde_json::from_str(&ask(request, false).await?.0)?;
    Ok(format!("{name} {age}"))
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let [_, task, model, prompt] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("expected TASK MODEL PROMPT".into());
    };
    let streamed = task.starts_with("stream");
    let request = CreateChatCompletionRequestArgs::default()
        .model(model)
        .messages([ChatCompletionRequestUserMessage::from(prompt.as_str()).into()])
        .build()?;
    let answer = match task.as_str() {
        "tools" | "streamed-tools" => run_tools(request, streamed).await?,
        "structured" => ask_for_person(request).await?,
        _ => ask(request, streamed).await?.0,
    };
    println!("{answer}");
    Ok(())
}
