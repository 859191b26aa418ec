// Package soap tests SOAP endpoints against software that we did not write: xmllint
// validates the envelopes sent for real WSDLs, and npm's soap serves round trips.
// Apache Axis and PHP serve rpc/encoded, and Metro with WSS4J enforces WS-Addressing
// and WS-Security.
//
// The schemas that xmllint gets are cut from the WSDL here, with no code of the importer.
package soap
