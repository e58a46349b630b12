final class Queue extends Program {
  static final int MESSAGES = Integer.getInteger("messages");

  static final class Message {
    final long serial;
    final byte[] body;
    Message next;

    Message(long serial, byte[] body) {
      this.serial = serial;
      this.body = body;
    }
  }

  Message head, tail;
  long serial;

  Queue(int thread) {
    super(thread);
    for (int i = 0; i < MESSAGES; i++) push();
  }

  @Override
  long step() {
    push();
    Message message = head;
    head = message.next;
    message.next = null;
    return message.serial + message.body[message.body.length - 1];
  }

  void push() {
    int length = 16 + below(128);
    byte[] body = new byte[length];
    body[length - 1] = (byte) (length & 127);
    Message message = new Message(++serial, body);
    if (tail != null) tail.next = message;
    else head = message;
    tail = message;
  }
}
