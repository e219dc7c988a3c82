// The official Go SDK.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/openai/openai-go/v3"
)

type object = map[string]any

func check(err error) {
	if failure, ok := errors.AsType[*openai.Error](err); ok {
		log.Fatalf("%T: %d %s", err, failure.StatusCode, failure.Message)
	} else if err != nil {
		log.Fatalf("%T: %v", err, err)
	}
}

func ask(request openai.ChatCompletionNewParams, streamed bool) openai.ChatCompletionMessage {
	client := openai.NewClient()
	if !streamed {
		completion, err := client.Chat.Completions.New(context.Background(), request)
		check(err)
		return completion.Choices[0].Message
	}
	stream := client.Chat.Completions.NewStreaming(context.Background(), request)
	var whole openai.ChatCompletionAccumulator
	for stream.Next() {
		if !whole.AddChunk(stream.Current()) {
			log.Fatal("the accumulator rejected ", stream.Current().RawJSON())
		}
		// Applications run a call as soon as the accumulator says that it is complete.
		if call, ok := whole.JustFinishedToolCall(); ok && !json.Valid([]byte(call.Arguments)) {
			log.Fatal("a call ended early: ", call.Arguments)
		}
	}
	check(stream.Err())
	return whole.Choices[0].Message
}

func main() {
	task, model, prompt := os.Args[1], os.Args[2], os.Args[3]
	streamed := strings.HasPrefix(task, "stream")
	request := openai.ChatCompletionNewParams{
		Model:    model,
		Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage(prompt)},
	}
	switch task {
	case "text", "stream":
		fmt.Println(ask(request, streamed).Content)
	case "tools", "streamed-tools":
		request.Tools = append(request.Tools, openai.ChatCompletionFunctionTool(openai.FunctionDefinitionParam{
			Name:       "weather",
			Parameters: object{"type": "object", "properties": object{"city": object{"type": "string"}}},
		}))
		message := ask(request, streamed)
		for ; len(message.ToolCalls) > 0; message = ask(request, streamed) {
			request.Messages = append(request.Messages, message.ToParam())
			for _, call := range message.ToolCalls {
				var arguments struct{ City string }
				check(json.Unmarshal([]byte(call.Function.Arguments), &arguments))
				request.Messages = append(request.Messages, openai.ToolMessage("sunny in "+arguments.City, call.ID))
			}
		}
		fmt.Println(message.Content)
	case "structured":
		properties := object{"name": object{"type": "string"}, "age": object{"type": "integer"}}
		request.ResponseFormat.OfJSONSchema = &openai.ResponseFormatJSONSchemaParam{
			JSONSchema: openai.ResponseFormatJSONSchemaJSONSchemaParam{
				Name:   "person",
				Schema: object{"type": "object", "properties": properties},
			},
		}
		var person struct {
			Name string
			Age  int
		}
		check(json.Unmarshal([]byte(ask(request, streamed).Content), &person))
		fmt.Println(person.Name, person.Age)
	}
}
