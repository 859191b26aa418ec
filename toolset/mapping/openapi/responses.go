package openapi

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape"
	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/internal/shape/names"
	"github.com/mcpgov/mcpgov/internal/source/rest"
)

const (
	flagStream  = "it can stream without end, and such a call is ended by the timeout"
	flagUpgrade = "it can upgrade the connection, which a tool call cannot follow"
)

// readResponses finds what a successful call returns, and what to ask for.
func (d *draft) readResponses() {
	responses, err := d.follow(d.node.Get("responses"))
	d.fail(err)
	var successes []*node
	for status, response := range responses.Members {
		if strings.HasPrefix(status, "2") {
			successes = append(successes, response)
		}
	}
	if len(successes) == 0 && responses.Has("default") {
		successes = append(successes, responses.Get("default"))
	}

	d.readResponseHeaders(successes)
	var schemas []*node
	var jsonTypes, otherTypes []string
	for _, written := range successes {
		response, err := d.follow(written)
		d.fail(err)
		content := response.Get("content")
		if d.swagger {
			content = swaggerContent(d.mediaTypes("produces"), response.Get("schema"))
		}
		for mediaType, written := range content.Members {
			media, err := d.follow(written)
			d.fail(err)
			if isStream(mediaType) || media.Has("itemSchema") {
				d.flags = append(d.flags, flagStream)
				otherTypes = append(otherTypes, mediaType)
				continue
			}
			isJSON, isRange := rest.FormatOf(mediaType) == rest.JSON, rest.IsRange(mediaType)
			if isJSON && !isRange {
				jsonTypes = append(jsonTypes, mediaType)
			} else {
				otherTypes = append(otherTypes, mediaType)
			}
			schema := media.Get("schema")
			if !schema.Empty() && slices.ContainsFunc(d.flatten(schema).parts, isBinary) {
				d.returnsFile = true
			} else if (isJSON || rest.Essence(mediaType) == "*/*") && !schema.Empty() {
				schemas = append(schemas, d.schema(schema))
			}
		}
	}
	if len(schemas) > 0 {
		d.output = d.encode(combine("anyOf", schemas))
	}
	// Field rules work on JSON, so where there is JSON nothing else is asked for.
	if len(jsonTypes) > 0 {
		d.binding.Accept = strings.Join(unique(jsonTypes), ", ")
	} else if !slices.Contains(otherTypes, "*/*") {
		d.binding.Accept = strings.Join(unique(otherTypes), ", ")
	}
	d.returnsFile = d.returnsFile && len(schemas) == 0 && !shape.AcceptsOnlyFiles(d.binding.Accept)

	// Kubernetes marks exec, attach and port forwarding only by its extension.
	if responses.Get("101") != nil || d.node.Get("x-kubernetes-action").Scalar() == "connect" {
		d.flags = append(d.flags, flagUpgrade)
	}
	d.flags = unique(d.flags)
}

// readResponseHeaders notes the headers that a model is to see besides the standard ones.
// One that cannot be read is left out, as the operation works without it.
func (d *draft) readResponseHeaders(successes []*node) {
	properties, known := jsontree.NewObject(), slices.Clone(shape.StandardHeaders)
	for _, written := range successes {
		response, _ := d.follow(written)
		for name, written := range response.Get("headers").Members {
			header, err := d.follow(written)
			if err != nil || names.PrivateHeader(name) || slices.ContainsFunc(known, func(k string) bool { return strings.EqualFold(k, name) }) {
				continue
			}
			property := jsontree.NewObject().Set("type", jsontree.NewString("string"))
			if description := strings.TrimSpace(header.Get("description").Scalar()); description != "" {
				property.Set("description", jsontree.NewString(description))
			}
			if format := cmp.Or(header.Get("schema"), header).Get("format"); format.Scalar() == "password" {
				property.Set("format", format)
			}
			properties.Set(name, property)
			known = append(known, name)
		}
	}
	if len(properties.Keys) > 0 {
		d.outputHeaders = json.RawMessage(d.encode(jsontree.NewObject().Set("type", jsontree.NewString("object")).Set("properties", properties)))
	}
}

func isStream(mediaType string) bool {
	switch rest.Essence(mediaType) {
	case "text/event-stream", "application/x-ndjson", "application/ndjson", "application/jsonl",
		"application/json-seq", "application/stream+json", "multipart/x-mixed-replace":
		return true
	}
	return strings.Contains(mediaType, "stream=")
}
