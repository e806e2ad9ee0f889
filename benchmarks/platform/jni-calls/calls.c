#include <jni.h>

static jfieldID weight;
static jmethodID twice;

jint JNI_OnLoad(JavaVM *vm, void *reserved) {
    JNIEnv *env;
    (*vm)->GetEnv(vm, (void **)&env, JNI_VERSION_1_8);
    jclass class = (*env)->FindClass(env, "Calls");
    weight = (*env)->GetFieldID(env, class, "weight", "I");
    twice = (*env)->GetMethodID(env, class, "twice", "(I)I");
    return JNI_VERSION_1_8;
}

jint Java_Calls_add(JNIEnv *env, jclass class, jint a, jint b) {
    return a + b;
}

jint Java_Calls_weigh(JNIEnv *env, jobject this, jintArray values, jint index) {
    jint value;
    (*env)->GetIntArrayRegion(env, values, index, 1, &value);
    return value * (*env)->GetIntField(env, this, weight);
}

jint Java_Calls_callBack(JNIEnv *env, jobject this, jint value) {
    return (*env)->CallIntMethod(env, this, twice, value);
}
