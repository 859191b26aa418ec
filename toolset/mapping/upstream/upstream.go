// Package upstream imports the tools of an existing MCP server as a [mapping.API].
//
// A published mapping holds the definitions that were imported, whatever the
// server says later. [Drift] shows what it says differently.
package upstream

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

const (
	maxSize     = 16 << 20
	maxExpanded = 64 << 20
	maxSchema   = 2 << 20
	maxTools    = 10_000
)

// Import reads the result of tools/list, with or without its JSON-RPC envelope.
// A tool that cannot be imported is listed in Skipped, and costs no other.
//
// It refuses a list of more than 16 MiB, 10,000 tools or 256 levels of nesting,
// and one page of a longer list.
func Import(toolsList []byte) (*mapping.API, error) {
	if len(toolsList) > maxSize {
		return nil, fmt.Errorf("the list of tools is larger than %d MiB", maxSize>>20)
	}
	toolsList, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), toolsList)
	if err != nil {
		return nil, fmt.Errorf("decoding the list of tools: %w", err)
	}
	tools, err := toolsOf(toolsList)
	if err != nil {
		return nil, err
	}
	im := importer{named: make(map[string]int), api: &mapping.API{
		Source:      mapping.Source{Type: mapping.MCP, Text: string(toolsList)},
		Endpoints:   []mapping.Endpoint{},
		Definitions: make(map[string]json.RawMessage),
	}}
	for _, tool := range tools {
		im.named[tool.Get("name").Str()]++
	}
	for i, tool := range tools {
		note := mapping.Note{Key: tool.Get("name").Str(), Position: fmt.Sprintf("tools[%d]", i)}
		flags, err := im.add(tool)
		if im.expanded > maxExpanded {
			return nil, fmt.Errorf("the schemas grow to more than %d MiB when their references are followed", maxExpanded>>20)
		}
		if err != nil {
			note.Key, note.Reason = cmp.Or(note.Key, note.Position), err.Error()
			im.api.Skipped = append(im.api.Skipped, note)
		}
		for _, note.Reason = range flags {
			im.api.Flagged = append(im.api.Flagged, note)
		}
	}
	return im.api, nil
}

func toolsOf(text []byte) ([]*node, error) {
	list, err := parse(text)
	if err != nil {
		return nil, fmt.Errorf("the list of tools cannot be read as JSON: %w", err)
	}
	if refusal := list.Get("error"); refusal != nil && list.Get("result") == nil {
		return nil, fmt.Errorf("this is an error, not a list of tools: %.200q", refusal.Get("message").Str())
	}
	list = cmp.Or(list.Get("result"), list)
	tools := list.Get("tools")
	switch {
	case !tools.Is(jsontree.Array):
		return nil, errors.New(`this is not the result of tools/list, which has the form {"tools": […]}`)
	case list.Get("nextCursor").Str() != "":
		return nil, errors.New("this is one page of a longer list of tools; join the pages, and remove nextCursor")
	case len(tools.Children) > maxTools:
		return nil, fmt.Errorf("the list has more than %d tools", maxTools)
	}
	return tools.Children, nil
}

type importer struct {
	api *mapping.API
	// named counts the tools of each name.
	named map[string]int
	// expanded counts the bytes of schemas that have been worked through.
	expanded int
}

// add imports one tool, and returns any reasons to be wary of it.
func (im *importer) add(tool *node) (flags []string, err error) {
	name, annotations := tool.Get("name").Str(), tool.Get("annotations")
	switch {
	case name == "":
		return nil, errors.New("the tool has no name")
	case im.named[name] > 1:
		return nil, errors.New("several tools have this name, so it is unclear which a call would reach")
	case tool.Get("execution").Get("taskSupport").Str() == "required":
		return nil, errors.New("the tool runs only as a task, and tasks are not passed on")
	}
	readOnly := annotations.Get("readOnlyHint").IsBool(true)
	e := mapping.Endpoint{
		Key: name, Upstream: name,
		Title:       cmp.Or(tool.Get("title").Str(), annotations.Get("title").Str()),
		Description: tool.Get("description").Str(),
		Hints: mapping.Hints{
			ReadOnly:    readOnly,
			Destructive: !readOnly && !annotations.Get("destructiveHint").IsBool(false),
			Idempotent:  readOnly || annotations.Get("idempotentHint").IsBool(true),
		},
	}
	input, err := im.convert(name, "inputSchema", tool)
	if err != nil {
		return nil, err
	}
	arguments, err := input.arguments(input.root, 0)
	if err != nil {
		return nil, fmt.Errorf("inputSchema: %w", err)
	}
	if arguments.conditional {
		flags = append(flags, "the schema has rules on which arguments go together; they are not listed, and only the server checks them")
	}
	e.Input, e.Aliases = arguments.input()
	maps.Copy(im.api.Definitions, referenced(e.Input, input.encoded))

	if tool.Has("outputSchema") {
		if output, err := im.convert(name, "outputSchema", tool); err != nil {
			flags = append(flags, "the result is left undescribed: "+err.Error())
		} else {
			e.Output = output.root.JSON()
			maps.Copy(im.api.Definitions, output.encoded)
		}
	}
	im.api.Endpoints = append(im.api.Endpoints, e)
	return flags, nil
}
