package web

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/portal/starter"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
)

// maxShownResult is how many bytes of a result the page shows.
const maxShownResult = 16 << 10

// A testForm is the guide's last step: a real call, as the client application.
type testForm struct {
	*guide
	// Tools are the toolset's, those that only read first.
	Tools             []testTool
	Tool              testTool
	Arguments, Schema string
	Warnings          []secretWarning
	// Result is nil until a call has been made.
	Result *testResult
}

// Works reports whether a call has been made, and has succeeded.
func (f *testForm) Works() bool { return f.Result != nil && f.Result.Outcome == payloadlog.OutcomeOK }

type testTool struct {
	starter.Endpoint
	Tool string
}

// A testResult is what came of a test call, and what to do about it.
type testResult struct {
	payloadlog.Record
	// Text is what a model would read, and Cut reports that it is only the beginning.
	Text string
	Cut  bool
	// Advice says what to mend, and Steps where.
	Advice string
	Steps  []guideStep
}

func (v *visit) testCall(g *guide) (err error) {
	f := &testForm{guide: g, Warnings: v.secretWarnings(g.Profile)}
	if f.Tools, err = v.testTools(g); err != nil {
		return err
	}
	chosen := slices.IndexFunc(f.Tools, func(t testTool) bool { return t.Tool == v.field("tool") })
	if len(f.Tools) > 0 {
		f.Tool = f.Tools[max(chosen, 0)]
		if chosen < 0 {
			f.Tool = easiest(f.Tools)
		}
		input := f.Tool.Input()
		f.Arguments, f.Schema = requiredArguments(input), indented(string(input))
	}
	if v.submitted() {
		switch f.Arguments = v.text("arguments"); {
		case v.query.Get("client") != g.Client:
			err = errUnassigned
		case chosen < 0:
			err = problem.List{{Message: "the toolset no longer has that tool; choose another"}}
		case !f.Tool.ReadOnly && v.field("confirm") == "":
			err = problem.List{{Path: "confirm", Message: "this tool may change data, so tick the box to call it"}}
		default:
			f.Result, err = v.callAsClient(g, f.Tool.Tool, cmp.Or(v.field("arguments"), "{}"))
		}
		if err != nil {
			g.form = v.refused(err)
		}
	}
	if f.Result != nil && len(f.Schema) > maxShownResult { // A second submit is shown the result only if the page is small enough to keep.
		f.Schema = ""
	}
	return v.renderStep(g, "", f)
}

func (v *visit) testTools(g *guide) ([]testTool, error) {
	endpoints, err := starter.Endpoints(v.ctx(), v.admin(), g.Name)
	var reading, others []testTool
	for _, e := range endpoints {
		b := g.binding()
		switch t := (testTool{e, g.Toolset.ToolName(b.Overrides[e.Key], e.Listing)}); {
		case e.Kind != "" || !slices.Contains(b.Include, e.Key):
		case e.ReadOnly:
			reading = append(reading, t)
		default:
			others = append(others, t)
		}
	}
	return append(reading, others...), err
}

// easiest returns an early tool that only reads and needs no argument, or else the first.
func easiest(tools []testTool) testTool {
	const mostTried = 50 // Each takes compiling.
	for _, t := range tools[:min(len(tools), mostTried)] {
		if t.ReadOnly && requiredArguments(t.Input()) == "{}" {
			return t
		}
	}
	return tools[0]
}

// requiredArguments returns an object to fill in, with any values that the schema suggests.
func requiredArguments(input json.RawMessage) string {
	var schema struct {
		Required   []string
		Properties map[string]struct {
			Type, Default  json.RawMessage
			Enum, Examples []json.RawMessage
		}
	}
	_ = json.Unmarshal(input, &schema) // What does not fit suggests nothing.
	members := make([]string, len(schema.Required))
	for i, name := range schema.Required {
		p := schema.Properties[name]
		value := cmp.Or(string(p.Default), map[string]string{`"integer"`: "1", `"number"`: "1", `"boolean"`: "false", `"array"`: "[]", `"object"`: "{}"}[string(p.Type)], `""`)
		if suggested := slices.Concat(p.Examples, p.Enum); len(suggested) > 0 && p.Default == nil {
			value = string(suggested[0])
		}
		members[i] = string(jsontree.NewString(name).JSON()) + ":" + value
	}
	return indented("{" + strings.Join(members, ",") + "}")
}

// callAsClient calls as a key without claims would, which an admin could make at any time.
// The record names the actor, in a form that is no user's whose account is connected.
func (v *visit) callAsClient(g *guide, tool, arguments string) (*testResult, error) {
	caller := access.Caller{Tenant: g.Tenant, Client: g.Client, Subject: "portal:" + v.actor.Name}
	result, err := v.Gateway.Call(v.ctx(), caller, mcpgov.Request{Toolset: g.Name, Tool: tool, Arguments: json.RawMessage(arguments)})
	if errors.Is(err, mcpgov.ErrUnknownTool) || errors.Is(err, mcpgov.ErrUnauthenticated) {
		return &testResult{Record: payloadlog.Record{Outcome: payloadlog.OutcomeDenied}, Advice: "The client application does not get this tool, and nothing was sent. “View as” says why."}, nil
	} else if err != nil {
		return nil, err
	}
	r := &testResult{Record: payloadlog.Record{ExecutionID: result.ExecutionID, Outcome: result.Outcome}, Text: resultText(result)}
	if r.Cut = len(r.Text) > maxShownResult; r.Cut {
		r.Text = strings.ToValidUTF8(r.Text[:maxShownResult], "")
	}
	// The call has been made, so its result is shown even if its record cannot be read.
	if records, _, _ := v.Gateway.Audit(v.ctx(), v.actor, payloadlog.Query{Tenant: g.Tenant, ExecutionID: result.ExecutionID}); len(records) > 0 {
		r.Record = records[0]
	}
	r.Advice, r.Steps = advice(r.Record, g)
	return r, nil
}

// resultText returns a result's blocks of text, and names the type of each other block.
func resultText(result *mcpgov.Result) string {
	texts := []string{indented(result.Text)}
	for _, content := range result.Content {
		var block struct{ Type, Text string }
		_ = json.Unmarshal(content, &block) // It is an MCP content block.
		texts = append(texts, either(block.Type == "text", indented(block.Text), "["+block.Type+"]"))
	}
	return strings.TrimSpace(strings.Join(texts, "\n\n"))
}

// advice says what to mend after a call, and in which steps.
func advice(r payloadlog.Record, g *guide) (string, []guideStep) {
	hasProfile := g.binding().Auth != ""
	switch refused := r.Status == http.StatusUnauthorized || r.Status == http.StatusForbidden; {
	case r.Outcome == payloadlog.OutcomeOK:
		return "", nil
	case r.Outcome == payloadlog.OutcomeInvalid:
		return "The arguments do not fit the tool's schema, so nothing was sent. Correct them, and call again.", nil
	case r.Outcome != payloadlog.OutcomeFailed:
		return "The gateway stopped the call, as it would the client's.", nil
	case refused && hasProfile:
		return "The API refused the credential. Check its type, its value and what it may do.", []guideStep{credentialStep}
	case refused:
		return "The API wants a credential, and the call carried none.", []guideStep{credentialStep}
	case r.Status == 0 && hasProfile && len(g.Profile.Warnings) > 0:
		return "The credential's secret has no value, so nothing was sent.", []guideStep{credentialStep}
	case r.Status == 0 && hasProfile:
		return "The API gave no answer. Check that the gateway can reach the target, and can get the credential.", []guideStep{targetStep, credentialStep}
	case r.Status == 0:
		return "The API gave no answer. Check the target, and that the gateway can reach it.", []guideStep{targetStep}
	case r.Status == http.StatusNotFound, r.Status == http.StatusMethodNotAllowed:
		return "The API has nothing at that address. If the arguments name something that exists, check the base path in the target's URL.", []guideStep{targetStep}
	case r.Status < http.StatusBadRequest:
		return "The answer is not what the description promises. Check that the target's URL leads to the API itself, and not to a redirect or a web page.", []guideStep{targetStep}
	}
	return "The call reached the API, which answered with an error of its own. Check the arguments.", nil
}
