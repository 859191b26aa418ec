// Package payloadlog records tool calls without recording their secrets.
//
// A [Redactor] removes secrets from a payload of any common format, and
// [Redactor.Capture] then cuts it to a limit. [Redactor.Find] gives the secrets
// themselves, to be removed from other payloads.
//
// A [Record] is the audit trail of one call, and a [Store] keeps records. The
// redactor needs neither.
package payloadlog
