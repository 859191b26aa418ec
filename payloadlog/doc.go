// Package payloadlog records tool calls without recording their secrets.
//
// A [Redactor] removes secrets from a payload of any common format, and
// [Redactor.Capture] then cuts it to a limit. A [Record] is the audit trail of
// one call, and a [Store] keeps records. The redactor needs neither.
package payloadlog
