// sashabaranov/go-openai.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"strings"

	openai "github.com/sashabaranov/go-openai"
	"github.com/sashabaranov/go-openai/jsonschema"
)

type City struct {
	City string `json:"city"`
}

type Person struct {
	Name string `json:"name"`
	Age  int    `json:"age"`
}

func check(err error) {
	if err != nil {
		log.Fatalf("%T: %v", err, err)
	}
}

func schemaOf(value any) *jsonschema.Definition {
	schema, err := jsonschema.GenerateSchemaForType(value)
	check(err)
	return schema
}

func ask(request openai.ChatCompletionRequest, streamed bool) openai.ChatCompletionMessage {
	config := openai.DefaultConfig(os.Getenv("OPENAI_API_KEY"))
	config.BaseURL = os.Getenv("OPENAI_BASE_URL")
	client := openai.NewClientWithConfig(config)
	if !streamed {
		completion, err := client.CreateChatCompletion(context.Background(), request)
		check(err)
		return completion.Choices[0].Message
	}
	stream, err := client.CreateChatCompletionStream(context.Background(), request)
	check(err)
	defer stream.Close()
	message := openai.ChatCompletionMessage{Role: openai.ChatMessageRoleAssistant}
	for {
		chunk, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return message
		}
		check(err)
		message.Content += chunk.Choices[0].Delta.Content
		for _, call := range chunk.Choices[0].Delta.ToolCalls {
			if *call.Index == len(message.ToolCalls) {
				message.ToolCalls = append(message.ToolCalls, call)
			} else {
				message.ToolCalls[*call.Index].Function.Arguments += call.Function.Arguments
			}
		}
	}
}

func main() {
	task, model, prompt := os.Args[1], os.Args[2], os.Args[3]
	streamed := strings.HasPrefix(task, "stream")
	request := openai.ChatCompletionRequest{
		Model:    model,
		Messages: []openai.ChatCompletionMessage{{Role: openai.ChatMessageRoleUser, Content: prompt}},
	}
	switch task {
	case "text", "stream":
		fmt.Println(ask(request, streamed).Content)
	case "tools", "streamed-tools":
		weather := openai.FunctionDefinition{Name: "weather", Parameters: schemaOf(City{})}
		request.Tools = []openai.Tool{{Type: openai.ToolTypeFunction, Function: &weather}}
		message := ask(request, streamed)
		for ; len(message.ToolCalls) > 0; message = ask(request, streamed) {
			request.Messages = append(request.Messages, message)
			for _, call := range message.ToolCalls {
				var arguments City
				check(json.Unmarshal([]byte(call.Function.Arguments), &arguments))
				request.Messages = append(request.Messages, openai.ChatCompletionMessage{
					Role: openai.ChatMessageRoleTool, ToolCallID: call.ID, Content: "sunny in " + arguments.City,
				})
			}
		}
		fmt.Println(message.Content)
	case "structured":
		var person Person
		schema := schemaOf(person)
		request.ResponseFormat = &openai.ChatCompletionResponseFormat{
			Type:       openai.ChatCompletionResponseFormatTypeJSONSchema,
			JSONSchema: &openai.ChatCompletionResponseFormatJSONSchema{Name: "person", Schema: schema, Strict: true},
		}
		check(schema.Unmarshal(ask(request, streamed).Content, &person))
		fmt.Println(person.Name, person.Age)
	}
}
