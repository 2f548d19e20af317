import { IncomingMessage } from 'node:http';

/**
 * Node.js hands every request with an `Upgrade` header to the WebSocket server, going by this property. But
 * Java's HTTP client offers `h2c` with each plain request, and expects an ordinary answer.
 */
export class IncomingRequest extends IncomingMessage {
  // Declared only, since the base constructor has set it by the time fields are initialized.
  declare private offersUpgrade: boolean;

  get upgrade(): boolean {
    return this.offersUpgrade && this.headers.upgrade?.toLowerCase() === 'websocket';
  }

  set upgrade(offersUpgrade: boolean) {
    this.offersUpgrade = offersUpgrade;
  }
}
