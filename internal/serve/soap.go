package serve

import (
	"encoding/json"

	"github.com/mcpgov/mcpgov/internal/source/downstream"
	"github.com/mcpgov/mcpgov/internal/source/soap"
	"github.com/mcpgov/mcpgov/payloadlog"
)

// translateSOAP turns a reply of any status into a result. A fault is one
// whatever the status, since some servers send it with 200.
func (c *call) translateSOAP(reply *downstream.Reply) (Result, *failure) {
	route := c.compiled.Route
	c.findInResponse(reply.Body)
	body, fault, err := route.Codec.Decode(route.Endpoint.SOAP, reply.Header.Get("Content-Type"), reply.Body)
	switch {
	case fault != nil:
		return Result{}, c.faulted(fault)
	case reply.Status/100 != 2 && err == nil:
		return Result{}, c.rejected(&downstream.Reply{Status: reply.Status, Redirected: reply.Redirected, Body: body})
	case reply.Status/100 != 2:
		return Result{}, c.rejected(reply)
	case err != nil:
		return Result{}, unreadable(err.Error())
	}
	envelope, facts, err := c.compiled.Shape.Response(openEnvelope(len(body)), body)
	if err != nil {
		return Result{}, unreadable(err.Error())
	}
	return closeEnvelope(envelope, c.provenanceOf(reply, facts)), nil
}

func (c *call) faulted(fault *soap.Fault) *failure {
	code := c.faultCode(fault.Code)
	f := &failure{
		outcome: payloadlog.OutcomeFailed, reason: "the service answered with the fault " + code,
		Message:   "The service answered with the fault " + code + ".",
		Detail:    c.detail([]byte(fault.Reason), fault.Detail),
		Retryable: !fault.Sender,
	}
	if json.Valid(fault.Detail) && string(fault.Detail) != "null" {
		f.Detail = c.redacted(f.Detail + " " + c.detail(fault.Detail))
	}
	return c.unsure(f) // Some services blame the sender for whatever fails halfway.
}

// faultCode makes a fault's code fit for the caller. It goes as the one member
// of an error object, because bare text does not outlast a list of fields to keep.
func (c *call) faultCode(code string) string {
	var told map[string]string
	if json.Unmarshal([]byte(c.detail(appendJSON(nil, map[string]string{"code": code}))), &told) == nil {
		for _, shown := range told { // A rule may have renamed the key.
			return shown
		}
	}
	return "[hidden]"
}
