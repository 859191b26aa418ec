package mcp

import (
	"encoding/json"
	"errors"
	"fmt"
)

// A Result is what a tool answered.
type Result struct {
	IsError    bool              `json:"isError"`
	Content    []json.RawMessage `json:"content"`
	Structured json.RawMessage   `json:"structuredContent"`
	Meta       json.RawMessage   `json:"_meta"`
}

func readResult(raw json.RawMessage) (*Result, error) {
	var answer struct {
		Result
		Type string `json:"resultType"`
	}
	err := json.Unmarshal(raw, &answer)
	if string(answer.Structured) == "null" {
		answer.Structured = nil
	}
	switch {
	case answer.Type != "" && answer.Type != "complete":
		return nil, fmt.Errorf("the result is of the type %.40q, which cannot be passed on", answer.Type)
	case err != nil, answer.Content == nil && answer.Structured == nil && !answer.IsError:
		return nil, errors.New("the answer to tools/call is not a tool's result")
	}
	for _, content := range answer.Content {
		var block struct {
			Type string `json:"type"`
		}
		if json.Unmarshal(content, &block) != nil || block.Type == "" {
			return nil, errors.New("the result has content without a type")
		}
	}
	return &answer.Result, nil
}
